import { type Finding, failure, info, ok } from "../../ports/findings.js";
import type { ProxyServer } from "../../util/proxy/index.js";
import type { Examination } from "./config.js";

/** Whether a proxy takes the credentials, and allows a host, shows in the check of that host. */
export async function checkProxies({ environmentFor }: Examination): Promise<Finding[]> {
  const proxies = environmentFor("HTTP")?.proxies;
  if (!proxies) return [];
  const { http, https, bypass } = proxies;
  const visits =
    http?.url === https.url
      ? [visit(https, "HTTPS and HTTP")]
      : [visit(https, "HTTPS"), ...(http ? [visit(http, "HTTP")] : [])];
  const direct = ["loopback", "Redis", ...(http ? [] : ["http:// addresses"]), ...bypass];
  return [...(await Promise.all(visits)), info(`Reached directly: ${direct.join(", ")}.`)];
}

async function visit(proxy: ProxyServer, traffic: string): Promise<Finding> {
  const { connectToProxy } = await import("../../util/proxy/connect.js");
  return connectToProxy(proxy).then(
    (socket) => {
      socket.destroy();
      return ok(`The proxy for ${traffic}, ${new URL(proxy.url).host}, takes connections.`);
    },
    ({ message }: Error) => failure(message),
  );
}

ARG NODE_VERSION=24

FROM node:${NODE_VERSION}-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# Packing builds, and leaves it to package.json to say which files ship.
RUN npm pack && mkdir /app && tar -xzf errand-*.tgz -C /app --strip-components=1
WORKDIR /app
RUN cp /source/package-lock.json . && npm ci --omit=dev --ignore-scripts && chmod +x dist/cli/main.js

FROM node:${NODE_VERSION}-slim
COPY --from=build /app /app
RUN ln -s /app/dist/cli/main.js /usr/local/bin/errand && install -d -o node -g node /bot /bot/data
# npx and uvx keep what they download under HOME, which is / for a user id that the image does not know.
RUN install -d -m 1777 /home/errand
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /bot
ENV NODE_ENV=production PORT=3000 HOME=/home/errand
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["errand"]
CMD ["start"]

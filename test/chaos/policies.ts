/** Amounts fall into bands of this width, each with its own rule. */
export const BAND = 50;

/** Who must approve: the requester, or this many leads. */
export type Need = "requester" | 1 | 2;

/** Two versions of the settings, by band. Going from either to the other is both stricter and looser. */
export const POLICIES: Need[][] = [
  ["requester", "requester", 2, 2],
  ["requester", 2, "requester", 1],
];

export const needsOf = (amount: number) => POLICIES.map((bands) => bands[Math.floor(amount / BAND)]);

/** What a card says that it needs. */
export function needsOn(card: string): Need[] {
  const quorums = [...card.matchAll(/needs (\d) approvals? from /gi)];
  const leads = quorums.map(([, quorum]) => Number(quorum) as Need);
  return /Waiting for|Confirmed by/.test(card) ? ["requester", ...leads] : leads;
}

export function settingsFor(bands: Need[], leads: string[]) {
  const approval = bands.flatMap((quorum, band) => {
    const when = { amount: { gte: band * BAND, lt: (band + 1) * BAND } };
    return quorum === "requester" ? [] : [{ when, approvers: leads, quorum }];
  });
  return JSON.stringify({ tools: { refund: { approval } }, budgets: { tokensPerDay: { total: 10 ** 10 } } });
}

/** Counts each fault as it is injected. */
export const newTally = () => ({
  kills: 0,
  freezes: 0,
  "Redis restarts": 0,
  "Redis failovers": 0,
  redeployments: 0,
  "repeated events": 0,
  "double clicks": 0,
  "clicks by the wrong person": 0,
  denials: 0,
  "typed votes": 0,
  "votes typed before the card": 0,
  corrections: 0,
  "429s": 0,
  "lost replies": 0,
});

export type Tally = ReturnType<typeof newTally>;

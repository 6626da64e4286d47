/** The environment, with the folder's `.env`. */
export interface Variables {
  get(name: string): string | undefined;
  /** Records a variable's first fault. `fault` follows its name, and must not hold its value. */
  refuse(name: string, fault: string): void;
  /** Likewise, where the value may be right and another variable is missing. */
  refuseAlone(name: string, fault: string): void;
  isRefused(name: string): boolean;
  problems(): string[];
}

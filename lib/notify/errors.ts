// Any other error is taken to pass by itself. No message holds a URL or a key.

/** Trying again will not help until somebody has changed something. */
export class Undeliverable extends Error {
  override name = 'Undeliverable';
}

/** The destination asked for a pause. */
export class RateLimited extends Error {
  override name = 'RateLimited';
  /** Absent if it did not say for how long. */
  readonly seconds?: number;

  constructor(message: string, seconds?: number) {
    super(message);
    this.seconds = seconds;
  }
}

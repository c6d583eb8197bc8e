/** A request that is refused with this HTTP status. The message goes to the caller. */
export class Refusal extends Error {
  readonly statusCode: number;

  constructor(statusCode: number, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

export function refuse(status: number, message: string): never {
  throw new Refusal(status, message);
}

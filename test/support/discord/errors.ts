const ERRORS = {
  unauthorized: [401, 0, "401: Unauthorized"],
  unknownRoute: [404, 0, "404: Not Found"],
  unknownChannel: [404, 10003, "Unknown Channel"],
  unknownGuild: [404, 10004, "Unknown Guild"],
  unknownMember: [404, 10007, "Unknown Member"],
  unknownMessage: [404, 10008, "Unknown Message"],
  unknownUser: [404, 10013, "Unknown User"],
  unknownWebhook: [404, 10015, "Unknown Webhook"],
  unknownInteraction: [404, 10062, "Unknown interaction"],
  tooManyCommands: [400, 30032, "Maximum number of application commands reached"],
  tooManyCreations: [400, 30034, "Max number of daily application command creates has been reached (200)"],
  tooLarge: [413, 40005, "Request entity too large"],
  acknowledged: [400, 40060, "Interaction has already been acknowledged."],
  noAccess: [403, 50001, "Missing Access"],
  notAuthor: [403, 50005, "Cannot edit a message authored by another user"],
  emptyMessage: [400, 50006, "Cannot send an empty message"],
  closedDm: [403, 50007, "Cannot send messages to this user"],
  notText: [400, 50008, "Cannot send messages in a non-text channel"],
  noPermission: [403, 50013, "Missing Permissions"],
  wrongChannelType: [400, 50024, "Cannot execute action on this channel type"],
  badWebhookToken: [401, 50027, "Invalid Webhook Token"],
  badBody: [400, 50035, "Invalid Form Body"],
  archived: [400, 50083, "Thread is archived"],
  noHistory: [400, 160002, "Cannot reply without permission to read message history"],
  threadExists: [400, 160004, "A thread has already been created for this message"],
  locked: [403, 160005, "Thread is locked"],
} as const;

const MALFORMED = new Set(["unknownRoute", "emptyMessage", "badBody"]);

/** One of Discord's JSON error responses. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: number;
  /** The request was wrong in itself, whatever state the server was in. */
  readonly malformed: boolean;

  constructor(kind: keyof typeof ERRORS, detail?: string) {
    const [status, code, message] = ERRORS[kind];
    super(detail ? `${message}: ${detail}` : message);
    this.status = status;
    this.code = code;
    this.malformed = MALFORMED.has(kind);
  }
}

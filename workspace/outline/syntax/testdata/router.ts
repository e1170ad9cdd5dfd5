/// <reference types="node" />
export type Method = "GET" | "POST";

/** What a route does. */
export interface Handler<T = unknown> {
  readonly name: string;
  handle(request: Request): Promise<T>;
}

export const enum Status {
  Ok = 200,
  // The route is unknown.
  Missing = 404,
  Teapot,
}

export function parse(path: string): string[];
export function parse(path: URL): string[];
export function parse(path: string | URL): string[] {
  return String(path).split("/");
}

/**
 * Sends requests to handlers.
 */
@Injectable({ scope: "root" })
export abstract class Router<T> implements Handler<T> {
  @Input() name = "router";
  private routes = new Map<string, Handler<T>>();

  constructor(private readonly base: string) {}

  // Finds the route and runs it.
  @Trace()
  @Retry(3)
  public async handle(request: Request): Promise<T> {
    return this.routes.get(request.url)!.handle(request);
  }

  protected abstract fallback(): T;
}

namespace Legacy.Paths {
  export const join = (a: string, b: string): string => a + b;
}

declare function log(message: string): void;

declare module "express" {
  interface Request { user?: string }
}

// biome-ignore lint/suspicious/noExplicitAny: A test reads whatever JSON came back.
export type Json = any;

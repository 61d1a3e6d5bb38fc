import "./splash.css";
import type { ReactNode } from "react";
import { Logo } from "./logo.tsx";

interface Props {
  title: string;
  /** `h2` on a page that has a heading of its own. */
  heading?: "h1" | "h2";
  children: ReactNode;
}

/** One thing to say, in the middle of an otherwise empty page. */
export function Splash({ title, heading: Heading = "h1", children }: Props): ReactNode {
  return (
    <section className="splash">
      <Logo size={44} />
      <Heading>{title}</Heading>
      {children}
    </section>
  );
}

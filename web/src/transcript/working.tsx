import { type ReactNode, useEffect, useState } from "react";
import type { Part } from "stet/client";
import { useControls } from "../session/context.ts";

const QUIET_SECONDS = 10;

/** Shows that a reply is on its way, and says so in words once it has been quiet for long. */
export function Working({ parts }: { parts: Part[] }): ReactNode {
  const { status, role } = useControls();
  const [quiet, setQuiet] = useState({ parts, seconds: 0 });
  useEffect(() => {
    const since = Date.now();
    const timer = setInterval(
      () => setQuiet({ parts, seconds: Math.round((Date.now() - since) / 1000) }),
      1000,
    );
    return () => clearInterval(timer);
  }, [parts]);
  if (status !== "running") return null;

  const seconds = quiet.parts === parts ? quiet.seconds : 0;
  const isInTool = parts.some((part) => "toolCallId" in part && part.state === "input-available");
  const time = seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
  return (
    <p className="row muted small">
      <span className="working" role="img" aria-label="Replying" />
      {seconds >= QUIET_SECONDS &&
        (role === "customer"
          ? "Still working on it."
          : isInTool
            ? `A tool has been running for ${time}.`
            : `No word from the model for ${time}. It may be busy. You can wait, or stop it.`)}
    </p>
  );
}

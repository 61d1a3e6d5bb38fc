import "./disclosure.css";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface Props {
  summary: ReactNode;
  startsOpen?: boolean;
  children: ReactNode;
}

/** A row that opens. Its children are mounted only while it is open, so they may be costly. */
export function Disclosure({ summary, startsOpen = false, children }: Props): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <div className="disclosure">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ChevronRight className="chevron" /> {summary}
      </button>
      {isOpen && <div className="disclosed">{children}</div>}
    </div>
  );
}

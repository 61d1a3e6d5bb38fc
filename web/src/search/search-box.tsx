import "./search.css";
import { Search } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useState } from "react";

/** The server's limit on what is searched for. */
const SEARCH_CHARS = 200;
const PAUSE_MS = 250;

interface Props extends Pick<ComponentProps<"input">, "ref"> {
  label: string;
  initial: string;
  /** Told the trimmed text whenever the typing pauses. */
  onSearch(q: string): void;
}

export function SearchBox({ label, initial, onSearch, ref }: Props): ReactNode {
  const [text, setText] = useState(initial);
  const search = useEffectEvent(onSearch);
  useEffect(() => {
    const timer = setTimeout(() => search(text.trim()), text === "" ? 0 : PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <div className="search-box">
      <Search />
      <input
        ref={ref}
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={SEARCH_CHARS}
        autoComplete="off"
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
    </div>
  );
}

import "./segments.css";
import { type ReactNode, useId } from "react";

interface Props<T extends string> {
  label: string;
  options: Record<T, ReactNode>;
  value: T;
  onChange(value: T): void;
  /** Small and without a track, for a choice that refines another. */
  isQuiet?: boolean;
}

/** One choice among a few. They are radio buttons, so the arrow keys move between them. */
export function Segments<T extends string>(props: Props<T>): ReactNode {
  const { label, options, value, onChange, isQuiet = false } = props;
  const name = useId();
  return (
    <fieldset className="segments" data-quiet={isQuiet} aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === value}
            onChange={() => onChange(option)}
          />
          {options[option]}
        </label>
      ))}
    </fieldset>
  );
}

/** Controls. Plain <input>, <select> and <textarea> are styled as they are. */
import { Search } from "lucide-react";
import { cloneElement, type ComponentProps, type ReactElement, type ReactNode, useId, useRef } from "react";
import { useKey } from "../lib/hooks";

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** One control, which takes `id` and `aria-describedby`. */
  children: ReactElement<{ id?: string; "aria-describedby"?: string }>;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, { id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface ToggleProps {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
  disabled?: boolean;
}

export function Checkbox({ label, onChange, ...props }: ToggleProps) {
  return (
    <label className="checkbox">
      <input type="checkbox" onChange={(event) => onChange(event.target.checked)} {...props} />
      {label}
    </label>
  );
}

export function Switch({ label, checked, onChange, disabled }: ToggleProps) {
  return (
    <button
      type="button"
      role="switch"
      className="switch"
      aria-checked={checked}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={() => onChange(!checked)}
    />
  );
}

interface ChoiceProps<T> {
  label: string;
  value: T;
  options: readonly (readonly [value: T, text: ReactNode])[];
  onChange: (value: T) => void;
}

export function Segmented<T extends string | number>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <div className="segmented" role="group" aria-label={label}>
      {options.map(([each, text]) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Select<T extends string>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value as T)}>
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

type SearchProps = { label: string; value: string; onChange: (text: string) => void; shortcut?: boolean } & Pick<
  ComponentProps<"input">,
  "onKeyDown"
>;

/** The key "/" goes to it, unless `shortcut` is false. */
export function SearchBox({ label, onChange, shortcut = true, ...props }: SearchProps) {
  const ref = useRef<HTMLInputElement>(null);
  useKey(shortcut ? "/" : undefined, () => ref.current?.select());
  return (
    <div className="search">
      <Search />
      <input
        ref={ref}
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
        {...props}
      />
    </div>
  );
}

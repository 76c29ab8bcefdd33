import { useId } from "react";
import { Checkbox, Field } from "../design";
import { useZone } from "../lib/time";
import { type Drafts, isOptional, kindOf, optionsOf, type Param, type Params, textOf } from "./params";

export function ParamFields({
  params,
  drafts,
  onChange,
}: {
  params: Params;
  drafts: Drafts;
  onChange: (drafts: Drafts) => void;
}) {
  const zone = useZone();
  const asked = Object.entries(params).filter(([, param]) => param.schema?.const === undefined);
  return [...Map.groupBy(asked, ([, param]) => param.schema?.section ?? "")].map(([section, members]) => (
    <div key={section} className="stack">
      {section && <h3 className="muted">{section}</h3>}
      {members.map(([name, param]) => (
        <ParamField
          key={name}
          name={name}
          param={param}
          text={Object.hasOwn(drafts, name) ? drafts[name]! : textOf(param, zone)}
          onChange={(text) => onChange({ ...drafts, [name]: text })}
        />
      ))}
    </div>
  ));
}

function ParamField({
  name,
  param,
  text,
  onChange,
}: {
  name: string;
  param: Param;
  text: string;
  onChange: (text: string) => void;
}) {
  const [listId, zone] = [useId(), useZone()];
  const { schema = {} } = param;
  const [kind, label, hint] = [kindOf(param), schema.title ?? name, param.description ?? schema.description_md];
  const plain = (option: unknown) => (typeof option === "string" ? option : JSON.stringify(option));
  const options = optionsOf(param).map((option) => ({
    json: JSON.stringify(option),
    text: schema.values_display?.[plain(option)] ?? plain(option),
  }));
  const control = {
    value: text,
    required: !isOptional(param) && param.value == null,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };

  if (kind === "boolean")
    return (
      <div className="field">
        <Checkbox label={label} checked={text === "true"} onChange={(checked) => onChange(String(checked))} />
        {hint && <small>{hint}</small>}
      </div>
    );
  if (kind === "choices") {
    const chosen = text.startsWith("[") ? (JSON.parse(text) as unknown[]).map((each) => JSON.stringify(each)) : [];
    const toggle = (json: string, on: boolean) =>
      onChange(`[${(on ? [...chosen, json] : chosen.filter((each) => each !== json)).join()}]`);
    return (
      <div className="field" role="group" aria-label={label}>
        <strong>{label}</strong>
        <div className="choices">
          {options.map(({ json, text }) => (
            <Checkbox key={json} label={text} checked={chosen.includes(json)} onChange={(on) => toggle(json, on)} />
          ))}
        </div>
        {hint && <small>{hint}</small>}
      </div>
    );
  }
  const form = { lines: "One on each line", json: "JSON", moment: `In ${zone}` }[kind as string];
  return (
    <>
      <Field label={label} hint={[hint, form].filter(Boolean).join(" · ")}>
        {kind === "choice" ? (
          <select {...control}>
            {(isOptional(param) || param.value == null) && <option value="" />}
            {options.map(
              ({ json, text }) =>
                json !== "null" && (
                  <option key={json} value={json}>
                    {text}
                  </option>
                ),
            )}
          </select>
        ) : kind === "multiline" || kind === "lines" || kind === "json" ? (
          <textarea className="mono" spellCheck={false} rows={Math.min(text.split("\n").length + 1, 10)} {...control} />
        ) : (
          <input
            type={kind === "moment" ? "datetime-local" : kind}
            step={kind === "number" ? "any" : 1}
            min={schema.minimum}
            max={schema.maximum}
            list={options.length ? listId : undefined}
            {...control}
          />
        )}
      </Field>
      {kind !== "choice" && !!options.length && (
        <datalist id={listId}>
          {optionsOf(param).map((option, n) => (
            <option key={n} value={plain(option)} />
          ))}
        </datalist>
      )}
    </>
  );
}

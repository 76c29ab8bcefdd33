import { type LucideIcon, Search, Workflow } from "lucide-react";
import { type KeyboardEvent, useState } from "react";
import { useDagList } from "../api/dagList";
import { Modal } from "../design";
import { dagLink } from "../lib/links";
import { navigate } from "../lib/router";
import { matcher } from "../lib/text";

interface Choice {
  label: string;
  /** Shown beside the label, and searched too. */
  hint?: string;
  icon?: LucideIcon;
  act: () => void;
}

const MOST_SHOWN = 60;

export function Palette({ commands, onClose }: { commands: Choice[]; onClose: () => void }) {
  const dags = (useDagList().data?.dags ?? []).map((dag) => ({
    label: dag.display_name,
    hint: dag.display_name === dag.dag_id ? "DAG" : dag.dag_id,
    icon: Workflow,
    act: () => navigate(dagLink(dag.dag_id)),
  }));
  return (
    <Picker
      label="Find a DAG, a page or a command"
      choices={[...commands.filter((each) => each.hint), ...dags, ...commands.filter((each) => !each.hint)]}
      onClose={onClose}
    />
  );
}

/** Choosing one of many by typing. */
export function Picker({ label, choices, onClose }: { label: string; choices: Choice[]; onClose: () => void }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [matches, typed] = [matcher(text), text.trim().toLowerCase()];
  const rank = ({ label }: Choice) =>
    label.toLowerCase() === typed ? 0 : label.toLowerCase().startsWith(typed) ? 1 : 2;
  const found = choices
    .filter((choice) => matches(choice.label, choice.hint))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_SHOWN);

  function choose(choice: Choice | undefined) {
    if (!choice) return;
    onClose();
    choice.act();
  }

  function onKeyDown(event: KeyboardEvent) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by && found.length) {
      const next = (active + by + found.length) % found.length;
      setActive(next);
      document.getElementById(`choice-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter") choose(found[active]);
    else return;
    event.preventDefault();
  }

  return (
    <Modal
      className="palette"
      aria-label={label}
      onClose={onClose}
      onClick={(event) => event.target === event.currentTarget && onClose()}
    >
      <div className="row">
        <Search />
        <input
          role="combobox"
          aria-label={label}
          aria-expanded
          aria-controls="choices"
          aria-activedescendant={found[active] && `choice-${active}`}
          placeholder={label}
          spellCheck={false}
          value={text}
          onChange={(event) => {
            setText(event.target.value);
            setActive(0);
          }}
          onKeyDown={onKeyDown}
        />
      </div>
      <div id="choices" role="listbox" aria-label="Matches">
        {found.map(({ icon: Icon, ...choice }, n) => (
          <div
            key={n}
            id={`choice-${n}`}
            role="option"
            className="row"
            aria-selected={n === active}
            onPointerMove={() => setActive(n)}
            onClick={() => choose(choice)}
          >
            {Icon ? <Icon /> : <span className="lucide" />}
            <span className="clip grow">{choice.label}</span>
            <small className="clip">{choice.hint}</small>
          </div>
        ))}
      </div>
      {!found.length && <p className="pad muted">Nothing matches “{text}”.</p>}
    </Modal>
  );
}

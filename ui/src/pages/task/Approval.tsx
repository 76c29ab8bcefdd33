/** A question that a task asks of a person. */
import { useState } from "react";
import { ParamFields } from "../../actions/ParamFields";
import { allValues, type Drafts, kindOf, optionsOf, type Params } from "../../actions/params";
import { type Schema, send } from "../../api/client";
import { useAction } from "../../api/hooks";
import { useCan, useMe } from "../../api/me";
import { Button, Checkbox, Code, Empty, ErrorNote, Loaded, Note, Time } from "../../design";
import { Markdown } from "../../design/Markdown";
import { useSearch } from "../../lib/router";
import { useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { TASK, useQuestion } from "../dag/queries";
import { instanceParams } from "../dag/selection";

type Question = Schema["HumanInput"];

export function Approval(of: Selection) {
  return (
    <Loaded query={useQuestion(of)}>
      {({ hitl_details: [question] }) =>
        question ? (
          <div className="question pad stack">
            <h3>{question.subject}</h3>
            {question.body && <Markdown text={question.body} />}
            <Answer key={question.created_at} of={of} question={question} />
          </div>
        ) : (
          <Empty title="This task has asked nothing" />
        )
      }
    </Loaded>
  );
}

function Answer({ of, question }: { of: Selection; question: Question }) {
  const [can, me, zone, search] = [useCan(), useMe().data, useZone(), useSearch()];
  // A link from a notification may suggest options, as a Python list, and values.
  const suggested = question.options.filter((option) =>
    [`'${option}'`, `"${option}"`].some((quoted) => search.get("_options")?.includes(quoted)),
  );
  const params = question.params as Params;
  const [drafts, setDrafts] = useState<Drafts>(() => suggestedDrafts(params, search));
  const [chosen, setChosen] = useState(suggested.length ? suggested : (question.defaults ?? []));
  const answer = useAction(
    async (chosen_options: string[]) =>
      send("patch", `${TASK}/{map_index}/hitlDetails`, instanceParams(of), {
        chosen_options,
        params_input: allValues(params, drafts, zone),
        request_created_at: question.created_at,
      }),
    { inline: true },
  );

  if (question.response_received)
    return (
      <>
        <Note tone="good">
          <strong>{question.chosen_options?.join(", ")}</strong>, answered{" "}
          {question.responded_by_user ? `by ${question.responded_by_user.name}` : "by default"} at{" "}
          <Time at={question.responded_at} />
        </Note>
        {Object.keys(question.params_input).length > 0 && <Code value={question.params_input} />}
      </>
    );
  if (question.task_instance.state !== "awaiting_input") return <Note>The task no longer waits for an answer.</Note>;
  const { assigned_users: assigned } = question;
  if (assigned.length && !assigned.some((person) => Object.values(person).includes(me!.username)))
    return <Note>This waits for {assigned.map((person) => person.name ?? person.id).join(" or ")}.</Note>;
  if (!can("edit", of.dagId)) return <Note>This waits for someone who may edit the DAG.</Note>;
  // No button submits the form, so that Enter in a field approves nothing.
  const give = (options: string[], form: HTMLFormElement | null) => form?.reportValidity() && answer.mutate(options);
  return (
    <form className="stack" onSubmit={(event) => event.preventDefault()}>
      <ParamFields params={params} drafts={drafts} onChange={setDrafts} />
      {question.multiple && (
        <div className="choices">
          {question.options.map((option) => (
            <Checkbox
              key={option}
              label={option}
              checked={chosen.includes(option)}
              onChange={(on) =>
                setChosen(question.options.filter((each) => (each === option ? on : chosen.includes(each))))
              }
            />
          ))}
        </div>
      )}
      <ErrorNote error={answer.error} />
      <div className="row wrap">
        {question.multiple ? (
          <Button
            kind="primary"
            busy={answer.isPending}
            disabled={!chosen.length}
            onClick={(event) => give(chosen, event.currentTarget.form)}
          >
            Answer
          </Button>
        ) : (
          question.options.map((option) => (
            <Button
              key={option}
              kind={option === (chosen[0] ?? question.options[0]) ? "primary" : undefined}
              busy={answer.isPending}
              onClick={(event) => give([option], event.currentTarget.form)}
            >
              {option}
            </Button>
          ))
        )}
      </div>
    </form>
  );
}

function suggestedDrafts(params: Params, search: URLSearchParams): Drafts {
  const drafts: Drafts = {};
  for (const [name, param] of Object.entries(params)) {
    const [text, kind] = [search.get(name), kindOf(param)];
    if (text === null || kind === "choices" || kind === "moment") continue;
    drafts[name] =
      kind === "boolean"
        ? text.toLowerCase()
        : kind === "choice" && optionsOf(param).includes(text)
          ? JSON.stringify(text)
          : text;
  }
  return drafts;
}

import type { Tab } from "../../shell/registry";
import { Gantt } from "../run/Gantt";
import { Approval } from "./Approval";
import { Definition, Details } from "./Details";
import { Instances } from "./Instances";
import { Logs } from "./Logs";
import { XComs } from "./XComs";

export const tabs: Tab[] = [
  { scopes: ["instance"], id: "logs", label: "Logs", order: 10, view: Logs },
  { scopes: ["instance"], id: "required_actions", label: "Question", order: 15, view: Approval },
  { scopes: ["instance"], id: "details", label: "Details", order: 20, view: Details },
  { scopes: ["instance"], id: "xcom", label: "XComs", order: 30, view: XComs },
  { scopes: ["mapped"], id: "mapped", label: "Map indexes", order: 10, view: Gantt },
  { scopes: ["run", "task", "group"], id: "task_instances", label: "Instances", order: 20, view: Instances },
  { scopes: ["task", "mapped"], id: "details", label: "Definition", order: 30, view: Definition },
];

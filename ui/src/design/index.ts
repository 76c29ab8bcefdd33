/** The design system. `Markdown` and `Flow` are heavy, so they are imported from their own files by who needs them. */
export * from "./Button";
export * from "./Dialog";
export * from "./feedback";
export * from "./fields";
export * from "./layout";
export * from "./Menu";
export * from "./state";
export * from "./Table";
export * from "./Toasts";
export * from "./values";
export * from "./virtual";

import { preference } from "../lib/store";

export const theme = preference<"system" | "light" | "dark">("theme", "system");

const apply = () => void (document.documentElement.dataset.theme = theme.get());
theme.subscribe(apply);
apply();

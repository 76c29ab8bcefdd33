import { House } from "lucide-react";
import type { PageRoute } from "../../shell/registry";
import { Home } from "./Home";

export const routes: PageRoute[] = [{ path: "/", page: Home, nav: { label: "Home", icon: House, order: 10 } }];

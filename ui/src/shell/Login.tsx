import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { address, send } from "../api/client";
import { queries } from "../api/hooks";
import { LOGIN, useLogin } from "../api/me";
import { Button, ErrorNote, Field } from "../design";
import { usePath, useSearch } from "../lib/router";
import logo from "./logo.svg";

/** `then` is given when a session has ended while a page was open. */
export function Login({ then }: { then?: () => void }) {
  const path = usePath();
  const refusal = useSearch().get("error");
  const methods = useLogin().data!;
  const [username, setUsername] = useState("");
  const [password, setPassword] = useState("");
  const logIn = useMutation({
    mutationFn: () => send("post", "/auth/login", {}, { username, password }),
    onSuccess(me) {
      // What one user has read must not be shown to the next.
      if (methods.user && methods.user.username !== me.username) return location.reload();
      queries.setQueryData(LOGIN, { ...methods, user: me });
      then?.();
    },
  });
  return (
    <form
      className="login stack"
      onSubmit={(event) => {
        event.preventDefault();
        logIn.mutate();
      }}
    >
      <img src={logo} alt="" width={36} height={36} />
      <h1>{then ? "Your session has ended" : "Log in to Tradewind"}</h1>
      {path === "/login" && refusal && <ErrorNote error={new Error(refusal)} />}
      {methods.oidc && (
        <a className="button primary" href={address("/auth/oidc/login", { next: path + location.search })}>
          Continue with single sign-on
        </a>
      )}
      {methods.password && (
        <>
          <Field label="Username">
            <input
              required
              autoFocus
              autoComplete="username"
              autoCapitalize="none"
              value={username}
              onChange={(event) => setUsername(event.target.value)}
            />
          </Field>
          <Field label="Password">
            <input
              required
              type="password"
              autoComplete="current-password"
              value={password}
              onChange={(event) => setPassword(event.target.value)}
            />
          </Field>
          <ErrorNote error={logIn.error} />
          <Button type="submit" kind={methods.oidc ? undefined : "primary"} busy={logIn.isPending}>
            Log in
          </Button>
        </>
      )}
    </form>
  );
}

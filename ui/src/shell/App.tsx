import { SearchX } from "lucide-react";
import { useEffect, useState } from "react";
import { session } from "../api/client";
import { follow } from "../api/live";
import { useLogin } from "../api/me";
import { Boundary, Empty, Failure, Modal, Page, Spinner, Toasts } from "../design";
import { Link, match, Redirect, usePath } from "../lib/router";
import { Bar } from "./Bar";
import { Login } from "./Login";
import { ROUTES } from "./registry";

export function App() {
  const { data, error, refetch } = useLogin();
  if (!data) return error ? <Failure error={error} retry={refetch} /> : <Spinner />;
  if (data.user) return <Shell key={data.user.username} />;
  return (
    <main className="login-page">
      <Login />
    </main>
  );
}

function Shell() {
  const [expired, setExpired] = useState(false);
  useEffect(() => {
    const expire = () => setExpired(true);
    session.addEventListener("refused", expire);
    return () => session.removeEventListener("refused", expire);
  }, []);
  useEffect(() => (expired ? undefined : follow()), [expired]);
  return (
    <div className="shell">
      <button className="unseen button" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <Bar />
      <main tabIndex={-1}>
        <CurrentPage />
      </main>
      <Toasts />
      {/* Over the page, so that whatever was being typed is still there afterwards. */}
      {expired && (
        <Modal className="login-again" aria-label="Log in again" onClose={() => location.reload()}>
          <Login then={() => setExpired(false)} />
        </Modal>
      )}
    </div>
  );
}

function CurrentPage() {
  const path = usePath();
  if (path === "/login" || path === "/home") return <Redirect to="/" />;
  for (const { path: pattern, page: View } of ROUTES) {
    const params = match(pattern, path);
    if (params)
      return (
        <Boundary key={pattern}>
          <View params={params} />
        </Boundary>
      );
  }
  return (
    <Page title="Not found">
      <Empty icon={SearchX} title="There is no page at this address">
        <p>
          Go <Link to="/">home</Link>, or search with <kbd>Ctrl K</kbd>.
        </p>
      </Empty>
    </Page>
  );
}

/** @jsxImportSource preact */
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
import { render } from "preact";
import { App } from "./app.tsx";
import { callForAttention } from "./attention.ts";
import { connect, followOtherTabs } from "./connection.ts";
import { followAddress } from "./route.ts";
import { returnFromProvider } from "./team.ts";

const hasLink = location.hash.startsWith("#code=");
followAddress(connect);
if (!hasLink) returnFromProvider().then(() => connect());
followOtherTabs();
callForAttention();
render(<App />, document.body.appendChild(document.createElement("div")));

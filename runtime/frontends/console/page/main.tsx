/** @jsxImportSource preact */
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
import { render } from "preact";
import { App } from "./app.tsx";
import { callForAttention } from "./attention.ts";
import { connect, followOtherTabs } from "./connection.ts";
import { followAddress } from "./route.ts";

if (!location.hash.startsWith("#code=")) connect();
followAddress(connect);
followOtherTabs();
callForAttention();
render(<App />, document.body.appendChild(document.createElement("div")));

/** @jsxImportSource preact */
import { render } from "preact";

render(<h1>toolcrib</h1>, document.body);

/** The colours that the formats share, as Office writes them. */
export const COLOR = {
  text: "1F2328",
  heading: "1F3864",
  quote: "57606A",
  link: "0B57D0",
  line: "C4CAD1",
  fill: "F1F3F5",
};

/** By depth. */
export const BULLETS = ["•", "◦", "▪"];

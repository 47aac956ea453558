// Light or dark: the system's choice, until the user makes another.

const THEME = "baton.theme";
const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

export function switchTheme() {
  const [system, other] = systemIsDark() ? ["dark", "light"] : ["light", "dark"];
  if ((localStorage.getItem(THEME) ?? system) === system) localStorage.setItem(THEME, other);
  else localStorage.removeItem(THEME);
  applyTheme();
}

// Not a module, so that it runs before the first paint and a dark board never flashes white.
document.documentElement.dataset.theme = localStorage.getItem("helix.theme") ?? "system";

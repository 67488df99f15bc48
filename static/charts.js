// Draws each `.chart` with Plotly once it is in view. Plotly loads only then, after the text is painted.
(() => {
  const source = document.currentScript.dataset.plotly;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const config = {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    showTips: false,
    modeBarButtons: [["resetScale2d", "toImage"]],
  };
  let loading = null;

  const plotly = () =>
    (loading ??= window.Plotly ? Promise.resolve() : new Promise((resolve) => {
      const script = Object.assign(document.createElement("script"), { src: source, onload: resolve });
      requestAnimationFrame(() => setTimeout(() => document.head.append(script), 50));
    }));

  function themed(text) {
    const tokens = getComputedStyle(document.documentElement);
    const figure = JSON.parse(text, (_, value) => {
      const token = typeof value === "string" && value.match(/^var\((--[\w-]+)\)$/);
      return (token && tokens.getPropertyValue(token[1]).trim()) || value;
    });
    figure.layout.font.family = getComputedStyle(document.body).fontFamily;
    return figure;
  }

  async function draw(chart) {
    await plotly();
    const plot = chart.querySelector(".plot");
    const wanted = `${dark.matches}${chart.dataset.figure}`;
    if (!chart.isConnected || plot.drawn === wanted) return;
    const first = !plot.drawn;
    plot.drawn = wanted;
    const { data, layout } = themed(chart.dataset.figure);
    await Plotly.react(plot, data, layout, { ...config, displayModeBar: chart.clientHeight > 150 && "hover" });
    chart.dataset.drawn = "";
    if (!first) return;
    plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (typeof customdata === "string" && /^\/(?![\/\\])/.test(customdata)) location.href = customdata;
    });
    new ResizeObserver(() => plot.offsetParent && Plotly.Plots.resize(plot)).observe(chart);
  }

  const watcher = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { rootMargin: "600px" },
  );

  function drawAll() {
    watcher.disconnect();
    document.querySelectorAll(".chart").forEach((chart) => watcher.observe(chart));
  }

  document.addEventListener("page:shown", drawAll);
  document.addEventListener("htmx:after:swap", drawAll);
  dark.addEventListener("change", drawAll);
  drawAll();
})();

// A service worker. When the server has gone, a reload shows the command that goes on, which play.js has kept.
addEventListener("fetch", event => {
  if (event.request.mode !== "navigate") return;
  event.respondWith(fetch(event.request).then(response => {
    if (!response.headers.get("Server")?.startsWith("piquet")) registration.unregister();  // the port is another program's now
    return response;
  }, async () => await caches.match("/stopped") ?? Response.error()));
});

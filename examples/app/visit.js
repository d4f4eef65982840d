// Ordinary use of the site, for `stanchion learn` to watch: node visit.js [SITE_URL] [API_URL]
const { PORT = 3000, API_PORT = 3001 } = process.env;
const [site = `http://127.0.0.1:${PORT}`, api = `http://127.0.0.1:${API_PORT}`] = process.argv.slice(2);
const login = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"password":"example"}' };

for (const [url, init] of [[`${site}/`], [`${site}/site.css`], [`${site}/login`, login], [`${api}/files/site.css`]]) {
  const response = await fetch(url, init);
  console.log(response.status, url, `${(await response.text()).length} bytes`);
  if (!response.ok) process.exitCode = 1;
}

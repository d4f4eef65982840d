// Asks the site for one path, and prints the status and the reply: node get.js '/check?name=ada'
const response = await fetch(`http://127.0.0.1:${process.env.PORT ?? 3000}${process.argv[2] ?? '/'}`);
// Express's error page holds a whole stack trace.
console.log(response.status, response.ok ? (await response.text()).trim() : response.statusText);

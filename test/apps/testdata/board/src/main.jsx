import { StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

async function api(method, path, body) {
  const response = await fetch("/api/" + path, { method, body: JSON.stringify(body) });
  return response.ok ? response.json() : null;
}

function SignIn({ onUser }) {
  const [form, setForm] = useState({ name: "", password: "" });
  const [refused, setRefused] = useState(false);
  const field = (key) => ({ value: form[key], onChange: (event) => setForm({ ...form, [key]: event.target.value }) });
  async function submit(event) {
    event.preventDefault();
    const user = await api("POST", "session", form);
    user ? onUser(user) : setRefused(true);
  }
  return (
    <form onSubmit={submit}>
      <label>Name <input {...field("name")} /></label>
      <label>Password <input type="password" {...field("password")} /></label>
      <button disabled={!form.name}>Sign in</button>
      {refused && <p role="alert">Wrong password</p>}
    </form>
  );
}

function Board({ user }) {
  const [cards, setCards] = useState(null);
  const [title, setTitle] = useState("");
  useEffect(() => {
    const changes = new EventSource("/api/changes");
    changes.onmessage = (event) => setCards(JSON.parse(event.data));
    return () => changes.close();
  }, []);
  function add(event) {
    event.preventDefault();
    api("POST", "cards", { title });
    setTitle("");
  }
  if (!cards) return <p>Loading</p>;
  return (
    <main>
      <h1>Signed in as {user.name}</h1>
      <form onSubmit={add}><input aria-label="New card" value={title} onChange={(event) => setTitle(event.target.value)} /></form>
      <ul>
        {cards.map((card) => (
          <li key={card.id}>
            <input type="checkbox" aria-label="Done" checked={!!card.done} onChange={() => api("PUT", `cards/${card.id}`, { done: !card.done })} />
            {card.title} by {card.author}
          </li>
        ))}
      </ul>
    </main>
  );
}

function App() {
  const [user, setUser] = useState();
  useEffect(() => void api("GET", "session").then(setUser), []);
  if (user === undefined) return null;
  return user ? <Board user={user} /> : <SignIn onUser={setUser} />;
}

createRoot(document.getElementById("root")).render(<StrictMode><App /></StrictMode>);

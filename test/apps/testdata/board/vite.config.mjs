export default {
  cacheDir: ".vite",
  optimizeDeps: { include: ["react", "react/jsx-dev-runtime", "react-dom/client"] },
  server: {
    port: Number(process.env.PORT),
    strictPort: true,
    proxy: { "/api": `http://127.0.0.1:${process.env.PORT_API}` },
  },
};

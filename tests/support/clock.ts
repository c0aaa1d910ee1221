// A preload (`deno run --preload`) that starts the process's clock at TEST_NOW, from where it runs on.
const RealDate = Date;
const offset = RealDate.parse(Deno.env.get("TEST_NOW")) - RealDate.now();
const now = () => RealDate.now() + offset;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, key) => key === "now" ? now : Reflect.get(target, key),
});

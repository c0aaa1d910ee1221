import { homeFolders } from "../../../runtime/state/home.ts";
import { ValkeyStore } from "../../../runtime/state/valkey/valkey_store.ts";
import { storeContract } from "../../support/store_contract.ts";
import { NEEDS_VALKEY, valkey } from "../../support/valkey.ts";

storeContract("Valkey", NEEDS_VALKEY, async () => {
  const server = await valkey();
  const root = Deno.makeTempDirSync();
  const args = [{ url: `${server.url}/3`, source: "VALKEY_URL" }, homeFolders(root)];
  return {
    open: () => ValkeyStore.open(...args),
    source: `import { ValkeyStore } from "${import.meta.resolve("../../../runtime/state/valkey/valkey_store.ts")}";
      const store = await ValkeyStore.open(...${JSON.stringify(args)}, 1000);`,
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      Deno.removeSync(root, { recursive: true });
    },
  };
});

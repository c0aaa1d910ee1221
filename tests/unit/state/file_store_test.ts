import { FileStore } from "../../../runtime/state/file_store.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { storeContract } from "../../support/store_contract.ts";

storeContract("files", {}, () => {
  const root = Deno.makeTempDirSync();
  const home = homeFolders(root);
  return {
    open: () => new FileStore(home),
    source: `import { FileStore } from "${import.meta.resolve("../../../runtime/state/file_store.ts")}";
      const store = new FileStore(${JSON.stringify(home)});`,
    [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }),
  };
});

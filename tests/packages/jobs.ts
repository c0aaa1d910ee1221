// One real job for each package. `code` is the body of an async function in a tool's `execute`. It has the package's
// default export as `lib` and all its exports as `all`, and `url` and `port` of the mock service.

interface Job {
  package: string;
  /** `READ` if absent. An `EXTERNAL` job may reach the mock service and nothing else. */
  as?: "WRITE" | "DESTRUCTIVE" | "EXTERNAL";
  /** It needs `permissions.native`. */
  native?: boolean;
  /** Further import statements. */
  imports?: string;
  limits?: { memoryMb: number };
  code: string;
  gives: unknown;
}

const FILES: Job[] = [
  {
    package: "fast-glob@3.3.3",
    code: `return (await lib("docs/**/*.md")).sort()`,
    gives: ["docs/a.md", "docs/deep/b.md"],
  },
  { package: "globby@17.0.0", code: `return await all.globby(["docs/**", "!**/a.md"])`, gives: ["docs/deep/b.md"] },
  {
    package: "fs-extra@11.4.1",
    as: "DESTRUCTIVE",
    imports: `import { tmpdir } from "node:os";`,
    code: `await lib.copy("docs", tmpdir() + "/copy");
      await lib.copy(tmpdir() + "/copy", "out/copy");
      await lib.move("out/copy", "out/moved");
      await lib.remove("out/moved/deep");
      return await lib.readdir("out/moved")`,
    gives: ["a.md"],
  },
  {
    package: "tmp@0.2.7",
    code: `const file = lib.fileSync();
      Deno.writeTextFileSync(file.name, "kept");
      const text = Deno.readTextFileSync(file.name);
      file.removeCallback();
      return text`,
    gives: "kept",
  },
  {
    package: "adm-zip@0.6.1",
    as: "WRITE",
    code: `const zip = new lib();
      zip.addLocalFolder("docs");
      zip.writeZip("docs.zip");
      new lib("docs.zip").extractAllTo("unzipped");
      return Deno.readTextFileSync("unzipped/deep/b.md")`,
    gives: "# B\n",
  },
  {
    package: "jszip@3.10.2",
    code: `const zip = await lib.loadAsync(Deno.readFileSync("report.docx"));
      return (await zip.file("word/document.xml").async("string")).includes("Quarterly")`,
    gives: true,
  },
  {
    package: "tar@8.2.2",
    as: "WRITE",
    code: `await all.create({ gzip: true, file: "docs.tgz" }, ["docs"]);
      Deno.mkdirSync("untarred");
      await all.extract({ file: "docs.tgz", cwd: "untarred" });
      return Deno.readTextFileSync("untarred/docs/a.md")`,
    gives: "# A\n",
  },
];

const SPREADSHEETS: Job[] = [
  {
    package: "exceljs@4.4.0",
    as: "WRITE",
    code: `const book = new lib.Workbook();
      await book.csv.readFile("stock.csv");
      await book.xlsx.writeFile("stock.xlsx");
      return (await new lib.Workbook().xlsx.readFile("stock.xlsx")).worksheets[0].getCell("B2").value`,
    gives: 3,
  },
  {
    package: "xlsx@0.18.5",
    code: `const bytes = all.write(all.read(Deno.readFileSync("stock.csv")), { type: "buffer", bookType: "xlsx" });
      return all.utils.sheet_to_json(all.read(bytes).Sheets.Sheet1)`,
    gives: [{ item: "nut", count: 3 }],
  },
  {
    package: "papaparse@5.7.2",
    code: `return lib.parse(Deno.readTextFileSync("stock.csv"), { header: true, skipEmptyLines: true }).data`,
    gives: [{ item: "nut", count: "3" }],
  },
  {
    package: "csv-parse@7.0.3",
    imports: `import { createReadStream } from "node:fs";`,
    code: `return await createReadStream("stock.csv").pipe(all.parse({ columns: true })).toArray()`,
    gives: [{ item: "nut", count: "3" }],
  },
];

const IMAGES: Job[] = [
  {
    package: "sharp@0.35.6",
    as: "WRITE",
    native: true,
    code: `await lib("dot.png").resize(4).toFile("sharp.webp");
      return (await lib("sharp.webp").metadata()).width`,
    gives: 4,
  },
  {
    package: "@napi-rs/canvas@1.2.1",
    native: true,
    code: `const canvas = all.createCanvas(40, 20);
      canvas.getContext("2d").drawImage(await all.loadImage("dot.png"), 0, 0);
      return (await all.loadImage(await canvas.encode("png"))).width`,
    gives: 40,
  },
  {
    package: "@resvg/resvg-js@2.6.2",
    as: "WRITE",
    native: true,
    code: `const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><circle r="4"/></svg>';
      Deno.writeFileSync("circle.png", new all.Resvg(svg).render().asPng());
      return Deno.readTextFileSync("circle.png").slice(1, 4)`,
    gives: "PNG",
  },
  {
    package: "jimp@2.3.0",
    as: "WRITE",
    code: `await (await all.Jimp.read("dot.png")).resize({ w: 4 }).write("jimp.jpg");
      return (await all.Jimp.read("jimp.jpg")).width`,
    gives: 4,
  },
  {
    package: "pngjs@7.0.0",
    code: `return all.PNG.sync.read(Buffer.from(Deno.readFileSync("dot.png"))).width`,
    gives: 1,
  },
  {
    package: "qrcode@1.5.4",
    as: "WRITE",
    code: `await lib.toFile("code.png", "hello");
      return Deno.readTextFileSync("code.png").slice(1, 4)`,
    gives: "PNG",
  },
];

const DOCUMENTS: Job[] = [
  {
    package: "pdf-lib@1.17.1",
    as: "WRITE",
    code: `const pdf = await all.PDFDocument.load(Deno.readFileSync("report.pdf"));
      pdf.addPage().drawText("Appendix");
      Deno.writeFileSync("longer.pdf", await pdf.save());
      return (await all.PDFDocument.load(Deno.readFileSync("longer.pdf"))).getPageCount()`,
    gives: 2,
  },
  {
    package: "pdfkit@0.21.0",
    as: "WRITE",
    imports: `import { createWriteStream } from "node:fs"; import { pipeline } from "node:stream/promises";`,
    code: `const pdf = new lib();
      pdf.text("Hello").end();
      await pipeline(pdf, createWriteStream("hello.pdf"));
      return Deno.readTextFileSync("hello.pdf").trim().slice(-5)`,
    gives: "%%EOF",
  },
  {
    package: "unpdf@3.1.0",
    code: `return (await all.extractText(Deno.readFileSync("report.pdf"))).text[0].includes("Quarterly")`,
    gives: true,
  },
  {
    package: "mammoth@1.13.1",
    code: `return (await lib.extractRawText({ path: "report.docx" })).value.includes("Quarterly")`,
    gives: true,
  },
];

const MARKUP: Job[] = [
  {
    package: "cheerio@1.2.0",
    code: `return all.load(Deno.readTextFileSync("page.html"))("h1").text()`,
    gives: "Title",
  },
  {
    package: "jsdom@31.3.0",
    code: `return (await all.JSDOM.fromFile("page.html")).window.document.querySelector("h1").textContent`,
    gives: "Title",
  },
  {
    package: "sanitize-html@2.18.2",
    // This package requires an ES module, which must work beside an import that the guest redirects.
    imports: `import { userInfo } from "node:os";`,
    code: `return lib(Deno.readTextFileSync("page.html") + userInfo().username)`,
    gives: "<h1>Title</h1>user",
  },
  {
    package: "fast-xml-parser@5.12.2",
    code: `return new all.XMLParser().parse(Deno.readTextFileSync("page.html")).h1`,
    gives: "Title",
  },
  {
    package: "handlebars@4.7.10",
    code: `return lib.compile("<p>{{text}}</p>")({ text: Deno.readTextFileSync("docs/a.md").trim() })`,
    gives: "<p># A</p>",
  },
];

const DATABASES: Job[] = [
  {
    package: "sql.js@1.17.0",
    code: `const { Database } = await lib();
      return new Database(Deno.readFileSync("stock.db")).exec("SELECT count FROM stock")[0].values`,
    gives: [[3]],
  },
  {
    package: "@electric-sql/pglite@0.6.4",
    limits: { memoryMb: 2048 },
    code: `const db = new all.PGlite();
      await db.exec("CREATE TABLE t(a int); INSERT INTO t VALUES (1), (2)");
      const { rows } = await db.query("SELECT max(a) FROM t");
      await db.close();
      return rows`,
    gives: [{ max: 2 }],
  },
  {
    package: "ioredis@6.2.0",
    as: "EXTERNAL",
    code: `const redis = new all.Redis({ host: "127.0.0.1", port: redisPort, protocol: 2, enableReadyCheck: false });
      await redis.set("item", "nut");
      return await redis.get("item").finally(() => redis.disconnect())`,
    gives: "nut",
  },
];

const SENT = { sent: "a" };

const HTTP: Job[] = [
  { package: "axios@1.23.0", code: `return (await lib.post(url + "/echo", { sent: "a" })).data`, gives: SENT },
  { package: "got@16.3.2", code: `return await lib.post(url + "/echo", { json: { sent: "a" } }).json()`, gives: SENT },
  { package: "ky@2.2.0", code: `return await lib.post(url + "/echo", { json: { sent: "a" } }).json()`, gives: SENT },
  {
    package: "undici@8.14.1",
    code: `return await (await all.request(url + "/echo", { method: "POST", body: '{"sent":"a"}' })).body.json()`,
    gives: SENT,
  },
  {
    package: "graphql-request@7.4.0",
    code: `return await all.request(url + "/graphql", "{ item }")`,
    gives: { item: "nut" },
  },
];

const SERVICES: Job[] = [
  {
    package: "ai@7.1.5",
    imports: `import { createOpenAICompatible } from "npm:@ai-sdk/openai-compatible@3.0.103";`,
    code: `const model = createOpenAICompatible({ name: "mock", baseURL: url, apiKey: "dummy" })("mock");
      return (await all.generateText({ model, prompt: "Hi" })).text`,
    gives: "Hello",
  },
  {
    package: "openai@7.79.0",
    code: `const { chat } = new lib({ baseURL: url, apiKey: "dummy" });
      const reply = await chat.completions.create({ model: "mock", messages: [{ role: "user", content: "Hi" }] });
      return reply.choices[0].message.content`,
    gives: "Hello",
  },
  {
    package: "@anthropic-ai/sdk@1.25.0",
    code: `const { messages } = new lib({ baseURL: url, apiKey: "dummy" });
      const reply = await messages.create({ model: "mock", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] });
      return reply.content[0].text`,
    gives: "Hello",
  },
  {
    package: "@aws-sdk/client-s3@3.1194.0",
    // With a region, credentials and a defaults mode, the SDK looks for no metadata service.
    code: `const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
      const settings = { endpoint: url, region: "us-east-1", defaultsMode: "standard", forcePathStyle: true };
      const s3 = new all.S3({ ...settings, credentials });
      await s3.putObject({ Bucket: "objects", Key: "s3", Body: "stored" });
      return await (await s3.getObject({ Bucket: "objects", Key: "s3" })).Body.transformToString()`,
    gives: "stored",
  },
  {
    package: "@azure/storage-blob@12.34.0",
    code: `const credential = new all.StorageSharedKeyCredential("dummy", btoa("dummy"));
      const blob = new all.BlockBlobClient(url + "/objects/container/azure", credential);
      await blob.upload("stored", 6);
      return Buffer.concat(await (await blob.download()).readableStreamBody.toArray()).toString()`,
    gives: "stored",
  },
  {
    package: "@octokit/rest@22.0.1",
    code: `const { repos } = new all.Octokit({ baseUrl: url, auth: "dummy" });
      return (await repos.get({ owner: "a", repo: "b" })).data.full_name`,
    gives: "a/b",
  },
  {
    package: "stripe@23.4.0",
    code: `const stripe = new lib("dummy", { host: "127.0.0.1", port, protocol: "http", telemetry: false });
      return (await stripe.customers.create({ name: "Ada" })).id`,
    gives: "cus_1",
  },
];

export const JOBS: Job[] = [
  ...[...FILES, ...SPREADSHEETS, ...IMAGES, ...DOCUMENTS, ...MARKUP, ...DATABASES],
  ...[...HTTP, ...SERVICES].map((job): Job => ({ ...job, as: "EXTERNAL" })),
];

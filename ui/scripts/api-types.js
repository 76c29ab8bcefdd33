// Writes the types of every route from the server's OpenAPI document. PYTHON names an interpreter that has Tradewind.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const document = execFileSync(process.env.PYTHON ?? "python", ["-m", "tradewind.api.openapi"], { maxBuffer: 2 ** 26 });
const types = await openapiTS(JSON.parse(document), { defaultNonNullable: false, emptyObjectsUnknown: true });
writeFileSync(new URL("../src/api/schema.d.ts", import.meta.url), astToString(types));

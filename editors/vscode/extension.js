// Connects VS Code to "bose lsp", which does all the work.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(files) {
  const command = vscode.workspace.getConfiguration("bose").get("path");
  client = new LanguageClient("bose", "BOSE", { command, args: ["lsp"] }, {
    documentSelector: [{ scheme: "file", language: "spl" }, { scheme: "untitled", language: "spl" }],
    synchronize: { fileEvents: files },
  });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Cannot run "${command} lsp". Install BOSE, or give the program's path in the setting bose.path.`);
  }
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  const files = vscode.workspace.createFileSystemWatcher("**/*.{spl,cnf}");
  const settings = vscode.workspace.onDidChangeConfiguration(async (change) => {
    if (!change.affectsConfiguration("bose")) return;
    await stop();
    await start(files);
  });
  context.subscriptions.push(files, settings);
  return start(files);
};

exports.deactivate = stop;

-- SPL for Neovim 0.7 and later. Put these lines in init.lua.
local bose = { name = "bose", cmd = { "bose", "lsp" }, root_dir = vim.fn.getcwd() }
local bose_client
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.spl",
  callback = function()
    vim.cmd("setlocal filetype=spl syntax=c commentstring=//\\ %s omnifunc=v:lua.vim.lsp.omnifunc")
    if vim.lsp.start then
      vim.lsp.start(bose)
    else -- Neovim 0.7
      bose_client = bose_client or vim.lsp.start_client(bose)
      vim.lsp.buf_attach_client(0, bose_client)
    end
    local lsp, here = vim.lsp.buf, { buffer = true }
    vim.keymap.set("n", "K", lsp.hover, here)
    vim.keymap.set("n", "gd", lsp.definition, here)
    vim.keymap.set("n", "gO", lsp.document_symbol, here)
    vim.keymap.set("n", "gQ", lsp.format or lsp.formatting_sync, here)
    vim.keymap.set("i", "<C-s>", lsp.signature_help, here)
  end,
})

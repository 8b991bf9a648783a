-- A user's session: it presses the keys of the manual, and looks at what Neovim then shows.
local api = vim.api

local function keys(text) api.nvim_feedkeys(api.nvim_replace_termcodes(text, true, false, true), "mtx", false) end
local function lines(buffer) return table.concat(api.nvim_buf_get_lines(buffer or 0, 0, -1, true), "\n") end

-- expect waits until look gives a text that holds wanted, or for "" is empty.
local function expect(wanted, look)
  local seen
  local came = vim.wait(60000, function()
    seen = look()
    return seen == wanted or wanted ~= "" and seen:find(wanted, 1, true) ~= nil
  end, 10)
  assert(came, ("wanted %q, and saw %q"):format(wanted, seen))
end

-- marked gives the text under each diagnostic of a buffer, with its message.
local function marked(buffer)
  return function()
    local all = {}
    for _, d in ipairs(vim.diagnostic.get(buffer)) do
      local line = api.nvim_buf_get_lines(buffer, d.lnum, d.lnum + 1, false)[1] or ""
      table.insert(all, ("[%s] %s"):format(line:sub(d.col + 1, d.end_col), d.message))
    end
    return table.concat(all, "\n")
  end
end

local function floats()
  return vim.tbl_filter(function(window) return api.nvim_win_get_config(window).relative ~= "" end, api.nvim_list_wins())
end

local function popup(wanted)
  expect(wanted, function() return floats()[1] and lines(api.nvim_win_get_buf(floats()[1])) or "" end)
  api.nvim_win_close(floats()[1], true)
end

local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "c") > 0, text)
end

local function from_cursor() return vim.fn.expand("%:t") .. " |" .. vim.fn.getline("."):sub(vim.fn.col(".")) end

-- typing runs look in insert mode after some keys, since Neovim drops answers that come after that mode.
local function typing(text, look)
  local ok, failure
  _G.look_now = function() ok, failure = pcall(look) end
  keys(text .. "<Cmd>lua look_now()<CR><Esc>")
  assert(ok, failure)
end

local function menu()
  return table.concat(vim.tbl_map(function(item) return item.word end, vim.fn.complete_info({ "items" }).items), " ")
end

local function session()
  vim.o.completeopt = "menuone,noinsert,noselect"
  vim.cmd("edit 注文\\ 1/order.spl")
  local order = api.nvim_get_current_buf()
  assert(vim.bo.filetype == "spl" and vim.bo.syntax == "c", vim.bo.filetype .. " " .. vim.bo.syntax)

  expect('[asignee] flow_task: there is no option "asignee" (did you mean "assignee"?)', marked(order))
  go_to("asignee")
  keys("as<Esc>")
  expect("", marked(order))

  -- From here on a call and a block are open, and lib/tax.spl is only on the disk.
  go_to("flow_fork")
  typing('Oif (1) { flow_task("日本😀", <C-s>', function() popup("flow_task(title, ") end)
  typing("Aun<C-x><C-o>", function() expect("until:", menu) end)
  typing("Atil: with_<C-x><C-o>", function() expect("with_tax", menu) end)
  typing("Atax(<C-s>", function() popup("with_tax(net, rate)") end)
  expect("expected", marked(order))

  go_to("flow_fork")
  keys("K")
  popup("Starts a subprocess")
  go_to("charge(5")
  keys("gd")
  expect("order.spl |charge(amount)", from_cursor)

  keys("gO")
  expect("charge [Function] main", function()
    return table.concat(vim.tbl_map(function(item) return item.text end, vim.list_extend(vim.fn.getloclist(0), vim.fn.getqflist())), " ")
  end)
  vim.cmd("cclose | lclose")

  keys("gQ")
  expect("{\n\treturn amount + 1;\n}", lines)

  go_to("with_tax(100")
  keys("gd")
  expect("tax.spl |with_tax(net", from_cursor)

  -- An edit of the library counts before it is saved.
  local tax = api.nvim_get_current_buf()
  api.nvim_buf_set_lines(order, 9, 10, true, {})
  expect("", marked(order))
  keys("Govar 税;<Esc>")
  expect("[税] unexpected", marked(tax))
  expect('["tax"] tax.spl:4: unexpected', marked(order))
  keys("dd")
  expect("", marked(order))
end

local ok, failure = xpcall(session, debug.traceback)
io.stdout:write(ok and "the session is over" or failure, "\n")
vim.cmd(ok and "qall!" or "cquit")

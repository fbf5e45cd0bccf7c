"""Plan packages for tests."""

from pathlib import Path

from forge.actions.plans.create import NewPlan, create
from forge.actions.workspace import Workspace
from forge.events.client import Client

NAME = "202602030405_search"
CHINESE = """\
# 任务清单: search

```yaml
@feature: search
@status: pending
```

<!-- LIVE_STATUS_BEGIN -->
```
状态: pending | 进度: 0/3 (0%) | 更新: 09:00:00
当前: -
```
<!-- LIVE_STATUS_END -->

## 进度概览

| 完成 | 失败 | 跳过 | 总数 |
| ---- | ---- | ---- | ---- |
| 0    | 0    | 0    | 3    |

## 任务列表

- [ ] 1.1 建索引
  - 依赖: 无
- [ ] 1.2 写查询
- [ ] 2.1 写文档

## 执行日志

| 时间 | 任务 | 状态 | 备注 |
|------|------|------|------|
"""
MIXED = """\
# Tasks
> Legend: `[ ]` open, `[√]` done
| [√] | a cell |
- [√] 1.1 ticked
  - [ ] nested
* [x] 2. lower case
[X] 任务3：no bullet
- [-] no id
  - 说明：not needed
- [?] **4.1** bold
- [ ] 5.1中文
> - [ ] quoted
[x](https://example.com) a link
```
- [ ] fenced
```
<!--
- [ ] commented out
-->
"""


def workspace(forge, folder="app", session=None):
    """In a repository, with the daemon running."""
    root = forge.home / folder
    if not (root / ".git").exists():
        (root / ".git").mkdir(parents=True)
    forge.call("hello")
    return Workspace(str(root), session, Client(forge.folder, start=False))


def made(where, feature="Search", tasks=("one", "two", "three")):
    return Path(create(where, NewPlan(feature, tasks=tasks))["path"])


def lay(root, tasks=CHINESE, name=NAME, proposal="# 变更提案: 搜索\n方案类型: implementation\n"):
    """A package that forge did not make."""
    path = Path(root, ".helloagents/plan", name)
    path.mkdir(parents=True)
    (path / "tasks.md").write_bytes(tasks.encode())
    (path / "proposal.md").write_text(proposal)
    return path


def causes(forge):
    return [each["type"].removeprefix("plan/") for each in forge.events(types=["plan/*"])]


def files(root):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}

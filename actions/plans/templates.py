"""The files of a new package, and the start of a tree's index and changelog."""

from typing import NamedTuple


class Templates(NamedTuple):
    proposal: str
    tasks: str
    first_phase: str
    no_tasks: str
    archive_index: str
    earlier_years: str
    outcomes: dict[str, str]
    changelog: str
    categories: dict[str, str]
    plan: str
    decision: str
    overview: str


_ENGLISH = Templates(
    proposal="""\
# Proposal: {title}

## Metadata

```yaml
Package type: {type}
Priority: P1
Status: draft
Created: {date}
```

## 1. Requirements

### Background

### Goal
{summary}
### Constraints

### Acceptance criteria

## 2. Solution

### Approach

### Impact

### Risks
""",
    tasks="""\
# Tasks: {title}

{header}

## Progress

{totals}

---

## Task list

{tasks}

---

## Execution log

{log}

---

## Notes
""",
    first_phase="Implementation",
    no_tasks="> No tasks to execute (overview document)",
    archive_index="""\
# Plan archive

## Quick index (current year)

| Timestamp | Name | Type | Modules | Decisions | Result |
|---|---|---|---|---|---|

## By month

## Results

✅ done, ⚠️ partial, ❌ failed, ⏸ not run
""",
    earlier_years="Earlier years",
    outcomes={"completed": "✅ done", "partial": "⚠️ partial", "failed": "❌ failed", "skipped": "⏸ not run"},
    changelog="# Changelog\n\n## [Unreleased]\n",
    categories={"added": "Added", "fixed": "Fixed", "changed": "Changed", "removed": "Removed", "docs": "Docs"},
    plan="Plan",
    decision="Decision",
    overview="Type: overview document (no tasks)",
)
_CHINESE = Templates(
    proposal="""\
# 变更提案: {title}

## 元信息

```yaml
类型: 新功能
方案类型: {type}
优先级: P1
状态: 草稿
创建: {date}
```

## 1. 需求

### 背景

### 目标
{summary}
### 约束条件

### 验收标准

## 2. 方案

### 技术方案

### 影响范围

### 风险评估
""",
    tasks="""\
# 任务清单: {title}

{header}

## 进度概览

{totals}

---

## 任务列表

{tasks}

---

## 执行日志

{log}

---

## 执行备注
""",
    first_phase="实施",
    no_tasks="> 无执行任务（概述文档）",
    archive_index="""\
# 方案归档索引

## 快速索引（当前年份）

| 时间戳 | 名称 | 类型 | 涉及模块 | 决策 | 结果 |
|---|---|---|---|---|---|

## 按月归档

## 结果状态说明

✅ 完成，⚠️ 部分完成，❌ 失败，⏸ 未执行
""",
    earlier_years="历史年份",
    outcomes={"completed": "✅完成", "partial": "⚠️部分完成", "failed": "❌失败", "skipped": "⏸未执行"},
    changelog="# 变更日志\n\n## [Unreleased]\n",
    categories={"added": "新增", "fixed": "修复", "changed": "变更", "removed": "移除", "docs": "文档"},
    plan="方案",
    decision="决策",
    overview="类型: 概述文档（无执行任务）",
)
TEMPLATES = {"en": _ENGLISH, "zh": _CHINESE}

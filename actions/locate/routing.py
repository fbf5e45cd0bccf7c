"""Decides whether a query is to be enhanced, searched for, or both. English counts only as whole words."""

import re

from forge.projections.locate.words import words

_CODE = r"`[^`]*`|\"[^\"]*\"|\b\w+(?:[./-]\w+)+"
_ENHANCE = (
    r"^(?:please |can you |help me )*(?:rephrase|reword|polish|clarify"
    r"|(?:enhance|refine|rewrite|improve) ?(?:this ?)?:)"
    r"|\b(?:enhance|improve|optimi[sz]e|rewrite|refine|polish|reword|rephrase|expand|tidy up|clean up) "
    r"(?:(?:\w+ ){0,2}(?:prompt|wording)"
    r"|(?:this|my|the following) (?:task|request|question|requirements?|description))\b"
    r"|\bmake (?:this|my) (?:\w+ )?clearer\b|^(?:优化|增强|改写).*prompt"
)
_ENHANCE_CHINESE = "优化提示词|提示词增强|增强|改写|整理需求|润色|补全上下文|更好理解|优化这个任务"
_SEARCH = (
    r"\b(?:where|find|locate|search|grep|which files?"
    r"|function|class|api|component|module|provider|route|handler|code)\b"
)
_SEARCH_CHINESE = "搜索|找|定位|在哪|哪里|函数|接口|组件|模块|实现|逻辑|代码|文件|模型列表"
# After a noun, "that" only starts a clause: "the code that retries".
_VAGUE = (
    r"\b(?:this|these|those)\b(?! (?:project|repo|repository|codebase|app|library|package)\b)"
    r"|(?:^|\b(?:is|was|s|does|did|do|for|of|in|on|about|at|to|with|from|where|fix|find|me|handles?) )that\b"
    r"|\bthat\W*$|\b(?:thing|thingy|stuff|earlier|same place)\b|\bwe (?:just|discussed|talked)\b"
)
_VAGUE_CHINESE = "这个|这里|这块|这段|这些|那个|那里|那块|那段|那些|相关逻辑|对应地方|刚才|帮我看看"


def route(query: str, mode: str) -> str:
    if mode != "auto":
        return mode
    prose = " ".join(re.sub(_CODE, " x ", query.lower(), flags=re.A).split())
    if _says(prose, _ENHANCE, _ENHANCE_CHINESE):
        return "enhance_then_search" if _says(prose, _SEARCH, _SEARCH_CHINESE) else "enhance"
    # In a longer question, "it" is something that the question has named.
    pronoun = _says(prose.replace("其它", ""), r"\b(?:it|them|here)\b", "它") and len(words(query)) <= 3
    return "enhance_then_search" if pronoun or _says(prose, _VAGUE, _VAGUE_CHINESE) else "search"


def _says(prose: str, english: str, chinese: str) -> bool:
    return any(word in prose for word in chinese.split("|")) or bool(re.search(english, prose, re.A))

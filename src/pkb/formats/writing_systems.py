"""The characters of writing systems whose words cannot be found by splitting at spaces.

Each constant is meant to go inside `[...]` in a regular expression.
"""

CHINESE_AND_JAPANESE = (
    "\u3005-\u3007"  # 々, 〆 and the ideographic zero
    "\u3041-\u30fa\u30fc-\u30ff"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"  # ideographs
)
CJK_PUNCTUATION = "\u3001-\u3004\u3008-\u303f\u30fb"
_THAI_AND_LAO = "\u0e00-\u0eff"
_MYANMAR = "\u1000-\u109f"
_KHMER = "\u1780-\u17ff"

UNSPACED = CHINESE_AND_JAPANESE + _THAI_AND_LAO + _MYANMAR + _KHMER
"""The writing systems that put no space between words."""
KOREAN = "\uac00-\ud7af"
"""Korean has spaces, but particles are attached to its words."""

"""The names of mail folders: as mail programs show them, and which of them hold junk."""

import base64
import re
from contextlib import suppress
from functools import lru_cache

from pkb.formats.mail.maildir import MAILDIR_PARTS
from pkb.formats.names import fold_name

_OF_GMAIL = """
    trash, bin, papierkorb, corbeille, papelera, cestino, lixeira, lixo, caixote do lixo, prullenbak, papperskorgen,
    papirkurv, papirkurven, roskakori, kosz, koš, kôš, kuka, coș de gunoi, çöp kutusu, otpad, smeće, smetnjak,
    paperera, prügikast, šiukšliadėžė, miskaste, корзина, кошик, кошче, отпад, κάδος απορριμμάτων, אשפה, المهملات,
    ट्रैश, ถังขยะ, thùng rác, sampah, ゴミ箱, 휴지통, 已删除邮件, 垃圾桶,
    spam, pourriel, skräppost, søppelpost, roskaposti, спам, ανεπιθύμητα, ספאם, الرسائل غير المرغوب فيها, स्पैम,
    จดหมายขยะ, สแปม, thư rác, 迷惑メール, 스팸함, 垃圾邮件, 垃圾郵件"""
_OF_OTHERS = """
    deleted, deleted items, deleted messages, gelöscht, gelöschte elemente, gelöschte objekte, éléments supprimés,
    messages supprimés, elementos eliminados, posta eliminata, elementi eliminati, itens excluídos, itens eliminados,
    verwijderde items, prullenmand, papperskorg, borttaget, borttagna objekt, slettet post, slettede elementer,
    poistetut, elementy usunięte, odstraněná pošta, törölt elemek, elemente șterse, silinmiş öğeler, çöp, удаленные,
    удалённые, видалені, διαγραμμένα, פריטים שנמחקו, العناصر المحذوفة, 削除済みアイテム, ごみ箱, 지운 편지함, 已删除,
    废件箱, 废纸篓, 刪除的郵件,
    junk, junk mail, junk email, junk e-mail, junk-e-mail, bulk, bulk mail, spamverdacht, unerwünscht, indésirables,
    courrier indésirable, pourriels, correo no deseado, no deseado, posta indesiderata, indesiderata, lixo eletrônico,
    lixo eletrónico, ongewenste e-mail, ongewenst, uønsket post, uønsket mail, uønsket e-post, wiadomości-śmieci,
    nevyžádaná pošta, levélszemét, gereksiz e-posta, önemsiz e-posta, нежелательная почта, небажана пошта,
    ανεπιθύμητη αλληλογραφία, דואר זבל, 정크 메일, 스팸메일함, 垃圾箱"""


def _names(listed: str) -> frozenset[str]:
    return frozenset(fold_name(name.strip()) for name in listed.split(","))


GMAIL_JUNK = _names(_OF_GMAIL)
"""Trash and Spam, folded. Any other label is the user's own."""
_JUNK = GMAIL_JUNK | _names(_OF_OTHERS)
# These also name folders of programs and of data. A mail program gives them a capital.
_ORDINARY_WORDS = ("bin", "bulk", "deleted")
_MAILBOX_SUFFIXES = (".sbd", ".mbox", ".mbx")
_UTF_7 = re.compile(r"&([A-Za-z0-9+,]*)-")
_APPLE_STORE = re.compile(r"(?<=\.mbox)/[0-9A-F-]{36}/Data(?:/\d)*/Messages$")


def is_junk(path: str) -> bool:
    """Whether mail at `path`, which is a file or a folder, lies in a Trash or a Junk folder."""
    folder, _, name = path.rpartition("/")
    return _is_junk_folder(folder) or _is_junk_name(name, is_maildir=False)


def shown_folder(folder: str) -> str:
    """As a mail program shows it: `Mail/.Archive.Entw&APw-rfe/cur` is `Mail/Archive/Entwürfe`."""
    return "/".join(level for name, is_maildir in _parts(folder) for level in _levels(name, is_maildir))


@lru_cache(maxsize=256)
def _is_junk_folder(folder: str) -> bool:
    return any(_is_junk_name(name, is_maildir) for name, is_maildir in _parts(folder))


def _is_junk_name(name: str, is_maildir: bool) -> bool:
    is_mailbox = is_maildir or name.endswith(_MAILBOX_SUFFIXES)
    levels = _levels(name, is_maildir)
    last = levels[-1].rpartition(".")[2]  # INBOX.Trash
    return any(fold_name(level) in _JUNK and (is_mailbox or _is_mail_word(level)) for level in (*levels, last))


def _is_mail_word(name: str) -> bool:
    return name.lower() not in _ORDINARY_WORDS or name.istitle()


def _parts(folder: str) -> list[tuple[str, bool]]:
    """Each name that is not just a matter of storage, and whether it is that of a Maildir."""
    *above, last = _APPLE_STORE.sub("", folder).split("/")
    if last not in MAILDIR_PARTS:
        return [(name, False) for name in (*above, last)]
    return [(name, depth == len(above)) for depth, name in enumerate(above, 1)]


def _levels(name: str, is_maildir: bool) -> list[str]:
    if name.endswith(_MAILBOX_SUFFIXES):
        name = name.rpartition(".")[0]
    levels = name.removeprefix(".").split(".") if is_maildir else [name]
    return [_UTF_7.sub(_from_utf_7, level) for level in levels]


def _from_utf_7(run: re.Match[str]) -> str:
    """IMAP's variant, which Maildirs take over."""
    with suppress(ValueError):
        return base64.b64decode(run[1].replace(",", "/") + "==").decode("utf-16-be") or "&"
    return run[0]

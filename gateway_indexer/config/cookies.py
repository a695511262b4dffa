"""The cookies that are well known, as harmless or as logins."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate
from pathlib import Path

_ANALYTICS_COOKIES = """
    _ga _ga_* _gid _gat _gat_* _gac_* _gcl_* _dc_gtm_* __utm? __gads __gpi __eoi fpid fplc _fbp _fbc _pk_* _hj* __hstc
    __hssc __hssrc hubspotutk _clck _clsk _uetsid _uetvid _ym_* amcv_* amcvs_* s_cc s_sq s_fid s_vi ajs_anonymous_id
    mp_*_mixpanel _pin_unauth _ttp _tt_enable_cookie _mkto_trk nmstat sbjs_* _vwo_* _vis_opt_* hm_lvt_* hm_lpvt_*
    ai_user ai_session li_fat_id monsido dtcookie dtpc dtsa dtlatc rxvisitor rxvt abtasty tk_ai"""
_CONSENT_COOKIES = """
    optanonconsent optanonalertboxclosed cookieconsent cookieconsent_status cookie_consent cookie-consent cc_cookie
    cookielawinfo-* cookielawinfoconsent viewed_cookie_policy euconsent euconsent-v2 eupubconsent-v2 addtl_consent
    usprivacy cookie-agreed* cookieyes-consent cmplz_* didomi_token klaro tarteaucitron borlabs-cookie cookiecontrol
    cookie_notice_accepted moove_gdpr_popup mtm_consent* mtm_cookie_consent _iub_cs-* cookies_policy consent"""
_CSRF_COOKIES = """
    csrftoken csrf_token csrf-token csrf _csrf _csrf_token xsrf-token _xsrf .aspnetcore.antiforgery.* yii_csrf_token
    __requestverificationtoken*"""
_LANGUAGE_COOKIES = """
    lang language locale django_language pll_language wp-wpml_current_language wp_lang next_locale i18n_redirected
    i18next i18n_language .aspnetcore.culture googtrans"""
_BALANCER_COOKIES = """
    awsalb awsalbcors awsalbtg awsalbtgcors awselb awselbcors serverid routeid srv_id bigipserver* arraffinity
    arraffinitysamesite applicationgatewayaffinity applicationgatewayaffinitycors gclb gcilb ingresscookie"""
_FIREWALL_COOKIES = """
    __cf_bm __cflb __cfruid _cfuvid cf_clearance ak_bmsc bm_sv bm_sz bm_mi _abck incap_ses_* visid_incap_* nlbi_*
    ts01?????? ts01????????? aws-waf-token datadome techaro.lol-anubis-auth techaro.lol-anubis-cookie-verification
    __stripe_mid __stripe_sid _grecaptcha"""
_BROWSER_TEST_COOKIES = "wordpress_test_cookie has_js cookietest testcookie aspxautodetectcookiesupport"
_HARMLESS_COOKIES = f"""
    {_ANALYTICS_COOKIES} {_CONSENT_COOKIES} {_CSRF_COOKIES} {_LANGUAGE_COOKIES} {_BALANCER_COOKIES} {_FIREWALL_COOKIES}
    {_BROWSER_TEST_COOKIES}""".split()
_PUBLIC_LIST = Path(__file__).with_name("public_cookies.txt").read_text(encoding="utf-8").splitlines()
_PUBLIC_NAMES = frozenset(line for line in _PUBLIC_LIST if not line.startswith("#"))
_PUBLIC_PREFIXES = tuple(name[:-1] for name in _PUBLIC_NAMES if name.endswith("*"))

_SESSION_COOKIE = re.compile(
    r"(?<!^as)(?<![_-]as)sess|(^|[._-])(sid|user)$|auth(?!ors?(\b|_))|logged|login|jwt|remember|identity|oidc|saml"
    r"|(access|refresh|id|ltpa|wiki)[_-]?token|user_?id$|postpass|keycloak|ezproxy|^prestashop-|^nsc_(aaac|tmas)"
    r"|^(token|cfid|cftoken|cakephp|castgc|tgc|rtfa|dokuwiki|frontend|adminhtml|_t|i_like_gitea)$"
    r"|^\.aspnet(core)?\.(application)?cookie"
)
_SESSION_COOKIE_NAMES = """
    sessionid phpsessid jsessionid asp.net_sessionid .aspxauth .aspnetcore.cookies .aspnetcore.identity.application
    laravel_session _app_session rack.session connect.sid session sid wordpress_logged_in_0 wordpress_sec_0
    wp-postpass_0 ssess0 _shibsession_0 moodlesession _oauth2_proxy cf_authorization awselbauthsessioncookie-0
    fe_typo_user token"""

MAX_CACHED_NAMES = 128
"""For each site."""
_LONGEST_CACHED_NAME = 64


def plain_cookie_name(name: str) -> str:
    return name.lower().removeprefix("__host-").removeprefix("__secure-")


def name_matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches whole lower-case names against patterns with `*` and `?`."""
    return re.compile("|".join(translate(plain_cookie_name(pattern)) for pattern in patterns) or "(?!)")


def _declared_cookies(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """As `name_matcher`, but a cookie that looks like a login matches only its full name."""
    full = (pattern for pattern in patterns if not is_pattern(pattern))
    others = rf"(?!.*?(?:{_SESSION_COOKIE.pattern}))(?:{name_matcher(patterns).pattern})"
    return re.compile(f"{name_matcher(full).pattern}|{others}")


def is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


# A regular expression of all the names would slow each start.
_WELL_KNOWN_NAMES = _PUBLIC_NAMES.union(_HARMLESS_COOKIES)
_WELL_KNOWN_PATTERNS = name_matcher(filter(is_pattern, _HARMLESS_COOKIES))
_LANGUAGE_NAMES = frozenset(_LANGUAGE_COOKIES.split())


def is_language_cookie(name: str) -> bool:
    return plain_cookie_name(name) in _LANGUAGE_NAMES


class HarmlessCookies(dict[str, bool]):
    """Whether a name is well known as harmless, or is one that a site has declared. Recent answers are kept."""

    def __init__(self, declared: tuple[str, ...] = ()) -> None:
        self._declared = _declared_cookies(declared)

    def __missing__(self, name: str) -> bool:
        plain = plain_cookie_name(name)
        is_named = plain in _WELL_KNOWN_NAMES or _WELL_KNOWN_PATTERNS.match(plain) or self._declared.match(plain)
        is_harmless = bool(is_named) or (plain.startswith(_PUBLIC_PREFIXES) and not _is_session(plain))
        if len(self) >= MAX_CACHED_NAMES:
            self.clear()
        if len(name) <= _LONGEST_CACHED_NAME:
            self[name] = is_harmless
        return is_harmless


def _is_session(name: str) -> bool:
    return bool(_SESSION_COOKIE.search(name))


def covers_session_cookie(pattern: str) -> bool:
    pattern = plain_cookie_name(pattern)
    return _is_session(pattern) or any(fnmatchcase(name, pattern) for name in _SESSION_COOKIE_NAMES.split())

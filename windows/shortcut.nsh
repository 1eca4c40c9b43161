!include Win\COM.nsh
!include Win\Propkey.nsh

; Gives a shortcut the AppUserModelID that the window gives itself. Without it, pinning the window
; to the taskbar would pin Python. CreateShortcut has no option for this.
!macro SetShortcutApplication shortcut id
  StrCpy $5 "${shortcut}"
  !insertmacro ComHlpr_CreateInProcInstance ${CLSID_ShellLink} ${IID_IPersistFile} r0 ""
  ${If} $0 P<> 0
    ${IPersistFile::Load} $0 '(r5, ${STGM_READWRITE}).r6'
    ${IUnknown::QueryInterface} $0 '("${IID_IPropertyStore}", .r1)'
    ${If} $6 = 0
    ${AndIf} $1 P<> 0
      System::Call '*${SYSSTRUCT_PROPERTYKEY}(${PKEY_AppUserModel_ID}) p .r2'
      System::Call '*(&w128 "${id}") p .r3'
      System::Call '*${SYSSTRUCT_PROPVARIANT}(${VT_LPWSTR},, p r3) p .r4'
      ${IPropertyStore::SetValue} $1 '(r2, r4)'
      ${IPropertyStore::Commit} $1 ""
      ${IPersistFile::Save} $0 '(r5, 1)'
      System::Free $2
      System::Free $3
      System::Free $4
    ${EndIf}
    !insertmacro ComHlpr_SafeRelease $1
    ${IUnknown::Release} $0 ""
  ${EndIf}
!macroend

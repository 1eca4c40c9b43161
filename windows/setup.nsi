; whaleview's installer and uninstaller. installer.py gives the definitions in capitals that are
; not made here.
;
; The program goes in a folder of its own, named after the build, beside a few files whose names
; never change. So an upgrade changes nothing of the old version until all of the new one is there.

Target amd64-unicode
!if ${COMPRESS}
  SetCompressor /SOLID lzma
  SetCompressorDictSize 64
!else
  SetCompress off
!endif

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\whaleview"
!define SHORTCUT "$SMPROGRAMS\whaleview.lnk"
!define FILE_LIST "whaleview-files.txt"
; These share a folder that may hold the user's files, so each has whaleview's name in its own.
!define COMMAND_FOLDER "whaleview-command"
!define COMMAND "${COMMAND_FOLDER}\whaleview.exe"
!define WINDOW "whaleview-window.exe"
!define ICON "whaleview-window.ico"
!define LICENCES "whaleview-licences.txt"
!define UNINSTALLER "whaleview-uninstall.exe"

!define OLDEST_WINDOWS 17763 ; the build of Windows 10 version 1809, which Qt 6 needs
!define LONGEST_PATH 259

; Exit statuses. NSIS itself gives 1 for Cancel, and 2 when a file cannot be written.
!define STATUS_FAILED 2
!define STATUS_RUNNING 3
!define STATUS_OLD_WINDOWS 4
!define STATUS_BAD_FOLDER 5

Name "whaleview"
Caption "whaleview ${VERSION} Setup"
BrandingText "whaleview ${VERSION}"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\whaleview"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off

; Windows wants four numbers here. It shows the text below.
VIProductVersion 0.0.0.0
VIAddVersionKey ProductName "whaleview"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "whaleview Setup"
VIAddVersionKey LegalCopyright "MIT licence"

Var Previous ; the folder of the version that was installed before, or nothing
Var IsIncomplete ; 1 while this run has added files that nothing uses yet

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include WordFunc.nsh
!include removal.nsh
!include shortcut.nsh

!define MUI_ICON "${PARTS}/whaleview.ico"
!define MUI_UNICON "${PARTS}/whaleview.ico"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${PARTS}/side.bmp"
!define MUI_WELCOMEPAGE_TEXT "This installs whaleview ${VERSION} for you alone, in place of any \
  other version. Your stores, models and settings are left as they are.$\n$\n\
  whaleview is free software, under the MIT licence. Its sample models were trained on data that \
  is licensed for education and non-profit use only."
!insertmacro MUI_PAGE_WELCOME
!define MUI_PAGE_CUSTOMFUNCTION_PRE SkipIfUpgrading
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "whaleview is in the Start menu.$\n$\n\
  In a new Command Prompt or PowerShell, whaleview --help lists its commands."
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_TEXT "Open whaleview now"
!define MUI_FINISHPAGE_RUN_FUNCTION OpenWindow
!define MUI_FINISHPAGE_LINK "Licences"
!define MUI_FINISHPAGE_LINK_LOCATION "$INSTDIR\${LICENCES}"
!define MUI_FINISHPAGE_NOREBOOTSUPPORT
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "whaleview will be removed. Your stores, models and settings \
  are left as they are, even if they are in this folder."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!insertmacro RemovalFunctions ""
!insertmacro RemovalFunctions "un."

Function .onInit
  ${IfNot} ${AtLeastBuild} ${OLDEST_WINDOWS}
    !insertmacro Fail ${STATUS_OLD_WINDOWS} \
      "whaleview needs Windows 10, version 1809 or later, or Windows 11."
  ${EndIf}
  !insertmacro RunAlone
  ReadRegStr $Previous HKCU "${UNINSTALL_KEY}" InstallLocation
FunctionEnd

Function SkipIfUpgrading
  ${If} $Previous == $INSTDIR
  ${AndIf} ${FileExists} "$Previous\${UNINSTALLER}"
    Abort
  ${EndIf}
FunctionEnd

; Leaves in $0 what is wrong with the chosen folder, or nothing.
Function FindFolderFault
  StrCpy $0 ""
  StrLen $1 "$INSTDIR\${BUILD}\"
  IntOp $1 $1 + ${LONGEST_NAME}
  ${WordReplace} $INSTDIR ";" "" "+" $2
  ${If} $1 > ${LONGEST_PATH}
    StrCpy $0 "The folder's path is too long for Windows. Choose a shorter one."
  ${ElseIf} $2 != $INSTDIR
    StrCpy $0 "Windows cannot find commands in a folder with ; in its path. Choose another."
  ${EndIf}
FunctionEnd

Function CheckFolder
  Call FindFolderFault
  ${If} $0 != ""
    MessageBox MB_ICONEXCLAMATION $0
    Abort
  ${EndIf}
FunctionEnd

Function WaitUntilBothClosed
  StrCpy $Folder $INSTDIR
  Call WaitUntilClosed
  ${If} $Previous != ""
    StrCpy $Folder $Previous
    Call WaitUntilClosed
  ${EndIf}
FunctionEnd

; Replaces the file $2 with the file $1, in one step.
Function Replace
  !define MOVEFILE_REPLACE_EXISTING 1
  ${Do}
    System::Call 'kernel32::MoveFileExW(w r1, w r2, i ${MOVEFILE_REPLACE_EXISTING}) i .r0'
    ${IfThen} $0 <> 0 ${|} Return ${|}
  ${LoopWhile} ${Cmd} `MessageBox MB_RETRYCANCEL "$2 cannot be replaced." /SD IDCANCEL IDRETRY`
  SetErrorLevel ${STATUS_FAILED}
  Abort
FunctionEnd

!macro Replace name place
  StrCpy $1 "$INSTDIR\${BUILD}\${name}"
  StrCpy $2 "$INSTDIR\${place}"
  Call Replace
!macroend

Section
  Call FindFolderFault
  ${If} $0 != ""
    !insertmacro Fail ${STATUS_BAD_FOLDER} $0
  ${EndIf}
  Call WaitUntilBothClosed

  ${IfNot} ${FileExists} "$INSTDIR\${BUILD}\${FILE_LIST}"
    StrCpy $IsIncomplete 1
  ${EndIf}
  SetOutPath "$INSTDIR\${BUILD}"
  ; The list comes first, so that what an interrupted run leaves is removed by the next.
  File "/oname=${FILE_LIST}" "${PARTS}/files.txt"
  DetailPrint "Copying whaleview and its libraries"
  SetDetailsPrint none
  File /r "${PROGRAM}/*"
  SetDetailsPrint both
  File "${PARTS}/whaleview.exe" "${PARTS}/whaleview-window.exe" "${PARTS}/whaleview.ico"
  ClearErrors
  WriteUninstaller "$OUTDIR\uninstall.exe"
  ${If} ${Errors}
    !insertmacro Fail ${STATUS_FAILED} "The uninstaller could not be written to $OUTDIR."
  ${EndIf}
  ; whaleview may have been opened meanwhile.
  Call WaitUntilBothClosed

  ; This also shows that the new Python runs here, before anything depends on it.
  nsExec::ExecToLog '"$OUTDIR\python.exe" "$OUTDIR\user_path.py" add "$INSTDIR\${COMMAND_FOLDER}"'
  Pop $0
  ${If} $0 != 0
    !insertmacro Fail ${STATUS_FAILED} "whaleview's Python could not add the command to your PATH \
      ($0). Security software may not allow programs to run from $INSTDIR."
  ${EndIf}

  StrCpy $IsIncomplete 0
  CreateDirectory "$INSTDIR\${COMMAND_FOLDER}"
  !insertmacro Replace uninstall.exe "${UNINSTALLER}"
  !insertmacro Replace whaleview-window.exe "${WINDOW}"
  !insertmacro Replace whaleview.exe "${COMMAND}"
  !insertmacro Replace whaleview.ico "${ICON}"
  !insertmacro Replace licences.txt "${LICENCES}"
  Call Register

  ; Windows does not remove a program's current folder.
  SetOutPath $TEMP
  StrCpy $Folder $INSTDIR
  StrCpy $KeptBuild "${BUILD}"
  Call RemoveBuilds
  ${If} $Previous != ""
  ${AndIf} $Previous != $INSTDIR
    Call RemovePrevious
  ${EndIf}
  !insertmacro AnnouncePath
SectionEnd

; For an upgrade that was sent to another folder. That may be the same folder by another name,
; which shows when a new file in one appears in the other.
Function RemovePrevious
  GetTempFileName $0 $INSTDIR
  ${WordFind} $0 "\" "-1" $1
  StrCpy $Folder $Previous
  ${IfNot} ${FileExists} "$Previous\$1"
    Push $0
    Call RemoveProgram
    Pop $0
  ${EndIf}
  Delete $0
FunctionEnd

Function Register
  ; A shortcut starts in $OUTDIR, which is where the window first offers to save.
  StrCpy $OUTDIR $DOCUMENTS
  ClearErrors
  CreateDirectory $SMPROGRAMS
  CreateShortcut "${SHORTCUT}" "$INSTDIR\${WINDOW}" "" "$INSTDIR\${ICON}" 0 SW_SHOWNORMAL "" \
    "Review detections of whale calls"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "whaleview"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\${ICON}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" Publisher "whaleview"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize ${SIZE_KB}
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
  ${If} ${Errors}
    !insertmacro Fail ${STATUS_FAILED} \
      "whaleview is in $INSTDIR, but could not be added to the Start menu or the list of apps."
  ${EndIf}
  !insertmacro SetShortcutApplication "${SHORTCUT}" "whaleview.whaleview"
FunctionEnd

Function .onInstFailed
  ${If} $IsIncomplete == 1
    SetOutPath $TEMP
    StrCpy $Build "$INSTDIR\${BUILD}"
    Call RemoveBuild
    RMDir $INSTDIR
  ${EndIf}
FunctionEnd

Function OpenWindow
  StrCpy $OUTDIR $DOCUMENTS
  Exec '"$INSTDIR\${WINDOW}"'
FunctionEnd

Function un.onInit
  !insertmacro RunAlone
FunctionEnd

Section Uninstall
  StrCpy $Folder $INSTDIR
  Call un.WaitUntilClosed
  SetOutPath $TEMP
  Call un.RemoveProgram
  !insertmacro AnnouncePath
  ${If} $IsLeftOver == 1
    !insertmacro Fail ${STATUS_FAILED} "Another program is using some of whaleview's files in \
      $INSTDIR. Close it, or restart Windows, and uninstall again."
  ${EndIf}
  Delete "${SHORTCUT}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd

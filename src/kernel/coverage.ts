/** What `stanchion doctor` found out about one protection. `failed` means that it should work here and does not. */
export interface Coverage {
  status: 'covered' | 'uncovered' | 'failed';
  name: string;
  detail: string;
}

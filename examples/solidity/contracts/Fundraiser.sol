// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.27;

import {ZamaEthereumConfig} from "@fhevm/solidity/config/ZamaConfig.sol";
import {FHE, ebool, euint8, euint32, euint64, externalEuint32} from "@fhevm/solidity/lib/FHE.sol";

/// Takes secret pledges, and publishes only whether they reach the goal, and a raffle number.
contract Fundraiser is ZamaEthereumConfig {
    uint64 private immutable GOAL;
    address private immutable ORGANISER;
    euint64 private total;

    mapping(address donor => euint32 amount) public pledges;
    ebool public reached;
    euint8 public raffle;
    bool public succeeded;

    error Closed();
    error NotOrganiser();

    constructor(uint64 goal) {
        (GOAL, ORGANISER) = (goal, msg.sender);
        total = FHE.allowThis(FHE.asEuint64(0));
    }

    /// A later pledge replaces the donor's earlier one.
    function pledge(externalEuint32 input, bytes calldata proof) external {
        if (FHE.isInitialized(reached)) revert Closed();
        euint32 amount = FHE.fromExternal(input, proof);
        total = FHE.allowThis(FHE.add(FHE.sub(total, pledges[msg.sender]), amount));
        pledges[msg.sender] = FHE.allow(FHE.allowThis(amount), msg.sender);
    }

    function close() external {
        if (msg.sender != ORGANISER) revert NotOrganiser();
        if (FHE.isInitialized(reached)) revert Closed();
        reached = FHE.makePubliclyDecryptable(FHE.ge(total, GOAL));
        raffle = FHE.makePubliclyDecryptable(FHE.randEuint8(16));
    }

    /// Anyone may bring the decrypted outcome, with its signature.
    function settle(bool outcome, bytes calldata proof) external {
        bytes32[] memory handles = new bytes32[](1);
        handles[0] = FHE.toBytes32(reached);
        FHE.checkSignatures(handles, abi.encode(outcome), proof);
        succeeded = outcome;
    }
}
